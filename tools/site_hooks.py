"""What MkDocs adds to the pages of docs/ to make the site: see mkdocs.yml."""

import re
from pathlib import Path

from mkdocs.structure.files import File

from warpscript_if._engine import options

ROOT = Path(__file__).resolve().parents[1]
# A link from a page to a file of the repository that is not under docs/.
OUTWARD_LINK = re.compile(r"(?<=\]\()((?:\.\./)*)\.\./((?:examples|notebooks)/[^)#]+)")
TAKERS = {
    "read": options.ReadOptions,
    "wrap": options.WrapOptions,
    "read_table": options.ReadTableOptions,
    "run": options.StackOptions,
}


def on_files(files, config):
    """The site gets a copy of each file that a page links to."""
    pages = files.documentation_pages()
    for path in {path for page in pages for _, path in OUTWARD_LINK.findall(page.content_string)}:
        files.append(File.generated(config, path, abs_src_path=str(ROOT / path)))


def on_page_markdown(markdown, **_):
    markdown = OUTWARD_LINK.sub(r"\1\2", markdown)
    # GitHub needs a bar in a table's code escaped, and MkDocs would show the backslash.
    markdown = re.sub(r"(?m)^\|.*", lambda row: row[0].replace("\\|", "|"), markdown)
    markdown = markdown.replace("<!-- the options of jobs -->", job_options())
    return markdown.replace("<!-- the options of write -->", write_options())


def on_page_content(html, page, **_):
    """A docstring names a page by its path, which becomes a link."""
    if page.file.src_uri == "api.md":
        return re.sub(r"docs/([\w-]+)\.md", r'<a href="../\1/">\g<0></a>', html)
    return html


def job_options():
    rows = ["| Option | Help | Taken by |", "|---|---|---|"]
    for name, option in sorted(options.declared(*TAKERS.values()).items()):
        takers = (f"`{each}`" for each, group in TAKERS.items() if name in options.declared(group))
        rows.append(f"| `{name}` | {option.help} | {', '.join(takers)} |")
    return "\n".join(rows)


def write_options():
    declared = sorted(options.declared(options.WriteOptions).items())
    rows = (f"| `{name}` | {option.help} |" for name, option in declared)
    return "\n".join(["| Option | Help |", "|---|---|", *rows])
