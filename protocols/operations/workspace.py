"""An agent's files."""

from ...schema import workspace
from ...schema.entries import ForgottenEntries
from ...store.caller import Permission
from ...store.entries.forgetting import EntryForgetWriter
from ...store.entries.workspace import WorkspaceReader, WorkspaceWriter
from ..operation import operation

_FILE = "/v1/workspace/files/{path:path}"


@operation(put=_FILE, needs=Permission.WRITE, toolset="workspace", creates=True)
async def put_file(request: workspace.PutFile, writer: WorkspaceWriter) -> workspace.StoredFile:
    """Store a file of up to 16 MiB in your workspace. Its earlier versions stay."""
    return await writer.put(request)


@operation(get=_FILE, needs=Permission.READ, for_agents=True, large_replies=True)
async def get_file(request: workspace.GetFile, reader: WorkspaceReader) -> workspace.FileContent:
    """Get the bytes of a file in your workspace."""
    return await reader.content(request)


@operation(
    get="/v1/workspace/text/{path:path}", needs=Permission.READ, toolset="workspace", large_replies=True
)
async def get_file_text(request: workspace.GetFile, reader: WorkspaceReader) -> workspace.FileText:
    """Read a text file in your workspace."""
    return await reader.text(request)


@operation(get="/v1/workspace/files", needs=Permission.READ, toolset="workspace")
async def list_files(request: workspace.ListFiles, reader: WorkspaceReader) -> workspace.FilePage:
    """List the files in your workspace, by path."""
    return await reader.page(request)


@operation(get="/v1/workspace/versions/{path:path}", needs=Permission.READ, for_agents=True)
async def list_file_versions(
    request: workspace.ListVersions, reader: WorkspaceReader
) -> workspace.FileVersions:
    """List every version of a file, deletions included."""
    return await reader.versions(request)


@operation(delete=_FILE, needs=Permission.WRITE, toolset="workspace")
async def delete_file(request: workspace.DeleteFile, writer: WorkspaceWriter) -> workspace.File:
    """Delete a file from your workspace. Its earlier versions stay."""
    return await writer.delete(request)


@operation(post="/v1/workspace/forget", needs=Permission.ADMINISTER)
async def forget_file(request: workspace.ForgetFile, writer: EntryForgetWriter) -> ForgottenEntries:
    """Erase every version of a file, and its name, for good. Try `dry_run` first."""
    return await writer.forget_file(request)
