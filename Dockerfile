# Any image with Python 3.11 or later, glibc and libstdc++ will do.
ARG BASE=python:3.12-slim-bookworm

FROM $BASE AS build

WORKDIR /source
COPY . .
RUN python -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir -c constraints.txt . \
    && MEMORY_CACHE_DIR=/opt/cache /opt/venv/bin/finagent-memory serve --download-only

FROM $BASE

LABEL org.opencontainers.image.title="finagent-memory" \
      org.opencontainers.image.description="Holds Neo4j Community (GPLv3) and OpenJDK (GPLv2 with the Classpath Exception), unmodified." \
      org.opencontainers.image.licenses="MIT AND Apache-2.0 AND GPL-3.0-only AND GPL-2.0-only WITH Classpath-exception-2.0"

RUN groupadd --gid 10001 memory \
    && useradd --uid 10001 --gid 10001 --create-home --no-log-init memory \
    && install -d -m 700 -o 10001 -g 10001 /data
COPY --from=build /opt/venv /opt/venv
COPY --from=build --chown=10001:10001 /opt/cache /opt/cache

ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    MEMORY_HOST=0.0.0.0 \
    MEMORY_DATA_DIR=/data \
    MEMORY_CACHE_DIR=/opt/cache \
    LOG_FORMAT=json

USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=120s CMD ["finagent-memory", "status"]
ENTRYPOINT ["finagent-memory"]
CMD ["serve"]
