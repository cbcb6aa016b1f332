"""Every bound on what a request may carry."""

BODY_BYTES = 32 * 1024 * 1024
NESTING_DEPTH = 64
PAYLOAD_BYTES = 1024 * 1024
FIELDS_PER_OBJECT = 128  # In a large request, or a large item of one. Free-form JSON is exempt.
ENVELOPE_VALUES = 5_000  # JSON values in an MCP or A2A request, apart from the operation's arguments.
ENVELOPE_BYTES = 1024 * 1024
BATCH_VALUES = 1_500_000  # In all the free-form JSON of a batch of traces, or the `metrics` of a step.
LEGACY_VALUES = 1_500_000  # JSON values in a request to a route or tool of the original service.

TEXT_CHARS = 100_000
SUMMARY_CHARS = 10_000
QUERY_CHARS = 32_000
REASON_CHARS = 10_000
SOURCE_CHARS = 4_096
LABEL_CHARS = 512
NAME_CHARS = 128
IDEMPOTENCY_KEY_CHARS = 255

LABELS_PER_FIELD = 256
IDS_PER_FIELD = 1_000
STRINGS_PER_LIST = 100_000  # Where the field states no limit of its own.
BATCH_SIZE = 5_000
AGENTS_PER_STEP = 100
PAGE_SIZE = 1_000
PAGE_BYTES = 16 * 1024 * 1024  # Of stored content. A page always holds at least one item.
CONTEXT_TOKENS = 200_000
TRENDING_SAMPLE = 20_000

DOCUMENT_BYTES = 100 * 1024 * 1024
DOCUMENT_UNPACKED_BYTES = 400 * 1024 * 1024  # Of a docx, which is a zip file.
DOCUMENT_PAGES = 3_000
DOCUMENT_CHARS = 12_000_000  # Of its text.
# A document is stored, shared or withdrawn in one commit. Neo4j counts about 30 KB of heap for each passage
# that is shared, and 16 bytes for each of its bytes. These four keep that within the default heap.
DOCUMENT_PASSAGES = 12_000
DOCUMENT_STORED_BYTES = 16 * 1024 * 1024  # Of its passages, each with the title, its section and the labels.
DOCUMENT_LABELS = 150_000  # Its symbols and keywords, times its passages.
DOCUMENT_REASON_BYTES = 2 * 1024 * 1024  # A change's reason times the passages, which each repeat it.
