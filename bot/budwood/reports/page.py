"""HTML in which untrusted text stays text. A page has no script and loads nothing, and tells the browser so."""

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from budwood.base.markdown import tame

_MARKDOWN = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])
_LONGEST_TEXT = 200_000


def page_environment(package: str) -> jinja2.Environment:
    """Load the `templates` folder of a package. Its pages can extend `page.html`."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __package__)])
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "markdown": lambda text: Markup(_MARKDOWN.render(text)),
        "inline": lambda text: Markup(_MARKDOWN.renderInline(text)),
        "tame": lambda text: tame(text, _LONGEST_TEXT),
    }
    return environment
