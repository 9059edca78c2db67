"""Settings of the documentation site, which `make site` builds with Sphinx.

The pages are the README and docs/*.md, as they are. The navigation follows the table in the
README's "Manual" section, and any page that the table leaves out comes last.
"""

import re
import shutil

from numpy.typing import ArrayLike
from sphinx.util.typing import stringify_annotation

from latentia import __version__

project = "Latentia"
release = __version__
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md"]
exclude_patterns = [".*", "site"]  # not even searched
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 4
default_role = "literal"  # docstrings quote names as Markdown does
highlight_language = "text"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_use_type_comments = False
napoleon_use_ivar = True
napoleon_custom_sections = ["Returns"]  # as a paragraph, since the signature has the type
python_maximum_signature_line_length = 80
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"Latentia {release}"
html_copy_source = False
html_show_copyright = False
html_use_index = False
html_domain_indices = False


def add_navigation(app, page, source):
    if page == root_doc:
        listed = re.findall(r"\]\((docs/[\w-]+)\.md", source[0].partition("## Manual")[2])
        pages = dict.fromkeys([*listed, *sorted(app.env.found_docs - {root_doc}, reverse=True)])
        source[0] += "\n".join(["\n```{toctree}", ":hidden:", *pages, "```"])


def shorten_signature(app, kind, name, item, options, signature, returned):
    spelt_out = stringify_annotation(ArrayLike, "smart")
    return signature and signature.replace(spelt_out, "ArrayLike"), returned


def add_home_page(app, error):
    if not error:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-signature", shorten_signature)
    app.connect("build-finished", add_home_page)
