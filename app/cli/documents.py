"""`documents`: reading and changing a whole document. `import` stores one."""

from functools import partial
from typing import Any

import click

from ...schema.documents import Document
from . import support, views
from .output import echo, print_fields, print_json
from .support import connect, given, json_option
from .trust import (
    cascade_option,
    confirm_and_forget,
    forget_options,
    optional_reason,
    required_reason,
    seen_option,
)

document_argument = click.argument("document_id")


@click.group(cls=support.ListingGroup)
def documents() -> None:
    """List, read, share and withdraw documents."""


@documents.command("list")
@click.argument("title", required=False)
@click.option("-n", "--limit", type=support.LIMIT, default=100, show_default=True)
@support.cursor_option
@support.basis_options
@support.filter_options
@json_option
def list_documents(as_json: bool, **query: Any) -> None:
    """List documents, newest first; with TITLE, those whose title has its words."""
    page = connect().list_documents(**given(query))
    rows = map(views.document_row, page.documents)
    views.report_table(page, views.DOCUMENT_HEADERS, rows, "No documents match.", as_json=as_json)


@documents.command()
@document_argument
@support.basis_options
@json_option
def show(document_id: str, as_json: bool, **basis: Any) -> None:
    """Describe one document, whatever its status."""
    document = connect().get_document(document_id, **given(basis))
    if as_json:
        print_json(document)
    else:
        print_fields({name: getattr(document, name) for name in Document.__struct_fields__})


@documents.command()
@document_argument
@click.option("--page", type=click.IntRange(1), metavar="N", help="Only this page.")
@click.option("--position", type=click.IntRange(0), metavar="N", help="Only the passages around this one.")
@click.option("--around", type=click.IntRange(0), metavar="N", help="How many on each side. Default: 1.")
@support.basis_options
@json_option
def read(document_id: str, as_json: bool, **query: Any) -> None:
    """Print a page, the passages around a hit, or all of a document."""
    passages = list(connect().iter_passages(document_id, **given(query)))
    if as_json:
        print_json({"passages": passages})
        return
    heading = None
    for passage in passages:
        if (cited := views.citation(passage)) != heading:
            echo(f"[{cited}]\n")
            heading = cited
        echo(f"{passage.text}\n")
    if not passages:
        echo("No passage is served there.", err=True)


@documents.command()
@document_argument
@click.option("--visibility", type=click.Choice(["pool", "tenant"]), help="Default: one step wider.")
@optional_reason
@click.option("--review", is_flag=True, help="Hold it until a person has verified it.")
@support.known_at_option
@json_option
def share(document_id: str, as_json: bool, **change: Any) -> None:
    """Copy all of a document into a wider space."""
    _print_changed(connect().share_document(document_id, **given(change)), as_json=as_json)


@documents.command()
@document_argument
@required_reason
@cascade_option
@support.known_at_option
@json_option
def retract(document_id: str, as_json: bool, **change: Any) -> None:
    """Withdraw a wrong document and its copies."""
    _print_changed(connect().retract_document(document_id, **given(change)), as_json=as_json)


@documents.command()
@document_argument
@optional_reason
@seen_option
@json_option
def verify(document_id: str, as_json: bool, **verdict: Any) -> None:
    """Vouch for another's document."""
    _print_changed(connect().verify_document(document_id, **given(verdict)), as_json=as_json)


@documents.command()
@document_argument
@required_reason
@cascade_option
@seen_option
@json_option
def reject(document_id: str, as_json: bool, **verdict: Any) -> None:
    """Reject another's document, or a share of it that waits for review."""
    _print_changed(connect().reject_document(document_id, **given(verdict)), as_json=as_json)


@documents.command()
@document_argument
@forget_options
@json_option
def forget(document_id: str, reason: str | None, cascade: bool, **steps: Any) -> None:
    """Erase a document and its copies, at all times and for good."""
    client = connect()
    confirm_and_forget(partial(client.forget_document, document_id, reason=reason, cascade=cascade), **steps)


def _print_changed(document: Document, *, as_json: bool) -> None:
    state = f"{views.status_text(document)}, with visibility {document.visibility}"
    views.report(document, f"{document.document_id} is now {state}.", as_json=as_json)
