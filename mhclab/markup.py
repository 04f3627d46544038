"""HTML for notebooks and reports. Plain strings are always escaped; only `Markup` passes through."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

# Colours are inherited or translucent, so that one style serves light and dark themes.
STYLE = Markup("""<style>
.mhclab { border: 1px solid #8884; border-radius: 6px; padding: .6em .9em; margin: .3em 0; width: fit-content;
  max-width: 100%; box-sizing: border-box; overflow-x: auto; line-height: 1.45 }
.mhclab header { display: flex; flex-wrap: wrap; gap: 0 2em; justify-content: space-between; margin-bottom: .3em }
.mhclab .mhclab-aside { opacity: .7 }
.mhclab table { border-collapse: collapse; margin: .3em 0 !important; table-layout: auto !important; color: inherit }
.mhclab th, .mhclab td { text-align: left !important; padding: .15em .9em .15em .3em !important; vertical-align: top }
.mhclab tbody tr { background: none !important; border-top: 1px solid #8882 }
.mhclab p { margin: .3em 0 !important }
.mhclab mark { background: #0173b240; color: inherit; border-radius: 3px; padding: 0 .3em }
.mhclab .mhclab-warning { border-left: 3px solid #de8f05; padding-left: .6em }
</style>""")


def tag(name: str, *children: object, css: str = "") -> Markup:
    opening = Markup('<{} class="mhclab-{}">').format(name, css) if css else Markup("<{}>").format(name)
    return opening + Markup().join(children) + Markup("</{}>").format(name)  # type: ignore[arg-type]


def table(rows: Iterable[Sequence[object]], header: Sequence[object] = ()) -> Markup:
    head = tag("thead", tag("tr", *(tag("th", cell) for cell in header))) if header else ""
    return tag("table", head, tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows)))


def warning(text: object) -> Markup:
    return tag("p", text, css="warning")


def card(title: object, *body: object, aside: object = "") -> Markup:
    """What every `_repr_html_` returns: a bold title, a quieter remark beside it, and the body."""
    header = tag("header", tag("b", title), tag("span", aside, css="aside"))
    return STYLE + Markup('<div class="mhclab">{}{}</div>').format(header, Markup().join(body))  # type: ignore[arg-type]
