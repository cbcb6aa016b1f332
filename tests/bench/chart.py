"""One SVG of the service beside its peers. Its colours read on a light page and on a dark one."""

from dataclasses import dataclass
from html import escape

from tests.bench.texts import LABELLED_SETS

OURS = "finagent-memory"
SYSTEMS = (OURS, "Mem0", "Graphiti")

# An image cannot tell what the page around it looks like, so it brings its own background.
_STYLE = """
svg { --paper: #fff; --edge: #d1d9e0; --ink: #1f2328; --faint: #59636e; --ours: #0969da; --peer: #aeb7c2 }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --edge: #3d444d; --ink: #fff; --faint: #9198a1; --ours: #4493f8; --peer: #59636e }
}
text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: var(--faint) }
.paper { fill: var(--paper); stroke: var(--edge) }
.heading { font-size: 15px }
.heading, .title, text.ours { fill: var(--ink); font-weight: 600 }
rect.ours { fill: var(--ours) }
rect.peer { fill: var(--peer) }
"""
_WIDTH, _MARGIN, _NAMES, _VALUES, _ROW, _BAR = 860, 24, 140, 76, 24, 15


@dataclass(frozen=True)
class Panel:
    title: str
    bars: dict  # a `Figure` for each system
    full_scale: float


def draw(figures):
    """Takes the figures of the parts `peers` and `accuracy`."""
    named = {figure.name: figure for figure in figures}
    systems = [system for system in SYSTEMS if f"{system}: search, median" in named]
    bands = {
        "Median time of one call. Shorter is better.": [
            _times(named, systems, work) for work in ("search", "store")
        ],
        "Recall of the top ten. Longer is better.": [
            _recalls(named, systems, name) for name in LABELLED_SETS
        ],
    }
    shapes, spoken, top = [], [], _MARGIN
    for heading, panels in bands.items():
        shapes.append(_text(_MARGIN, top + 12, heading, "heading"))
        for row, system in enumerate(systems):
            shapes.append(_text(_MARGIN, top + 62 + row * _ROW, system, _kind(system)))
        width = (_WIDTH - 2 * _MARGIN - _NAMES) / len(panels)
        for column, panel in enumerate(panels):
            shapes += _panel(panel, _MARGIN + _NAMES + column * width, top + 40, width)
            spoken += (f"{panel.title}, {system}: {bar.amount}." for system, bar in panel.bars.items())
        top += 50 + len(systems) * _ROW + 20
    note = "The same model and data for all. The peers are called in process, and run without their LLM."
    height = top + 8 + _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}"'
            f' viewBox="0 0 {_WIDTH} {height}" role="img">',
            f"<title>{OURS} beside its peers</title>",
            f"<desc>{escape(' '.join(spoken))}</desc>",
            f"<style>{_STYLE}</style>",
            f'<rect class="paper" x=".5" y=".5" width="{_WIDTH - 1}" height="{height - 1}" rx="8"/>',
            *shapes,
            _text(_MARGIN, top + 8, note, "note"),
            "</svg>\n",
        ]
    )


def _times(named, systems, work):
    bars = {system: named[f"{system}: {work}, median"] for system in systems}
    return Panel(work.capitalize(), bars, max(bar.value for bar in bars.values()))


def _recalls(named, systems, data_set):
    name = f"{data_set} recall@10"
    bars = {system: named[name if system == OURS else f"{system}: {name}"] for system in systems}
    return Panel(data_set, bars, 1)


def _panel(panel, left, top, width):
    yield _text(left, top, panel.title, "title")
    for row, (system, bar) in enumerate(panel.bars.items()):
        y = top + 10 + row * _ROW
        length = max((width - _VALUES) * bar.value / panel.full_scale, 1)
        box = f'x="{left:.0f}" y="{y}" width="{length:.1f}" height="{_BAR}"'
        yield f'<rect class="{_kind(system)}" {box} rx="2"/>'
        yield _text(left + length + 6, y + 12, bar.amount, _kind(system))


def _kind(system):
    return "ours" if system == OURS else "peer"


def _text(x, y, content, kind):
    return f'<text class="{kind}" x="{x:.0f}" y="{y}">{escape(content)}</text>'
