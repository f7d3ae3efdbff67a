"""Choosing a file to read or a place to write: Android's own dialog, or on a desktop a sheet of ours."""

import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from kivy.uix.widget import Widget
from platformdirs import user_documents_path

from mdoc.errors import BadField
from mdoc.language import tr
from mdoc.photo import PHOTO_SUFFIXES
from mdoc_app.hosts.documents import ChosenFile, Disk
from mdoc_app.screens.parts.thumbnail import thumbnail
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button, Item, Listing
from mdoc_app.ui.inputs.fields import Field

_AT_FIRST = 10
OnChosen = Callable[[ChosenFile], object]


def choose(shell: Shell, title: str, suffixes: Collection[str], then: OnChosen) -> None:
    if phone := shell.host.phone:
        phone.choose_document("image/*" if ".jpg" in suffixes else "*/*", shell.from_any_thread(then))
    else:
        _Browser(shell, title, lambda path: then(_document(path)), suffixes).start()


def choose_folder(shell: Shell, title: str, then: Callable[[str], object]) -> None:
    if phone := shell.host.phone:
        phone.choose_folder(shell.from_any_thread(then))
    else:
        _Browser(shell, title, lambda path: then(str(path))).start()


def save(shell: Shell, title: str, name: str, content: Callable[[], bytes]) -> None:
    def write(create: Callable[[], ChosenFile]) -> None:
        def job() -> str:
            document = create()
            document.write(content())
            return document.name

        shell.run(job, lambda written: shell.toast(tr("Saved as {file}", file=written)), busy=tr("Saving…"))

    if phone := shell.host.phone:
        phone.create_document(name, shell.from_any_thread(lambda document: write(lambda: document)))
    else:
        choose_folder(shell, title, lambda folder: write(lambda: Disk().create(folder, name)[1]))


def _document(path: Path) -> ChosenFile:
    return ChosenFile(str(path), lambda: path.open("rb"))


class _Browser:
    """A sheet that picks a file with one of `suffixes` or, if none are given, a folder."""

    def __init__(
        self, shell: Shell, title: str, then: Callable[[Path], object], suffixes: Collection[str] = ()
    ) -> None:
        self.shell, self._title, self._then, self._suffixes = shell, title, then, suffixes

    def start(self) -> None:
        last = self.shell.clinic.preferences.folder if self.shell.clinic else ""
        places = (Path(place) for place in (last, user_documents_path(), Path.home()) if place)
        self._visit(next((place for place in places if place.is_dir()), Path.cwd()))

    def _visit(self, path: Path) -> None:
        def listing() -> list[tuple[bool, Path]] | None:
            if not path.exists():
                raise BadField("path", tr("{path} does not exist: check the path", path=path))
            if path.is_file() and self._suffixes:
                return None
            shown = (entry for entry in path.iterdir() if not entry.name.startswith("."))
            entries = sorted(shown, key=lambda entry: entry.name.casefold())
            found = [entry for entry in entries if entry.suffix.lower() in self._suffixes and entry.is_file()]
            found.sort(key=lambda file: -file.stat().st_mtime)  # today's photo, or the latest backup
            return [(False, entry) for entry in entries if entry.is_dir()] + [(True, file) for file in found]

        self.shell.run(
            listing, lambda found: self._finish(path) if found is None else self._list(path, found)
        )

    def _list(self, folder: Path, entries: list[tuple[bool, Path]]) -> None:
        def typed() -> Path:  # Windows copies a path in quotes
            return folder / os.path.expanduser(field.text.strip('"'))  # noqa: PTH111  (Path's can raise)

        field = Field(
            tr("Folder or file") if self._suffixes else tr("Folder"),
            str(folder),
            on_enter=lambda: self._visit(typed()),
            key="path",
        )
        self.shell.sheet(
            self._title,
            field,
            None
            if self._suffixes
            else Button(tr("Save here"), lambda: self._finish(typed()), "save", "main"),
            Item(tr("Up a folder"), "", partial(self._visit, folder.parent), "back")
            if folder.parents
            else None,
            Listing(entries, self._item, _AT_FIRST),
        )

    def _item(self, entry: tuple[bool, Path]) -> Item:
        is_file, path = entry
        lead: Widget | str = "file" if is_file else "folder"
        if is_file and path.suffix.lower() in PHOTO_SUFFIXES:
            lead = thumbnail(self.shell, tr("Photo"), _document(path).read)
        return Item(path.name, "", partial(self._visit, path), lead)

    def _finish(self, path: Path) -> None:
        self.shell.close_sheet()
        if clinic := self.shell.clinic:
            folder = path.parent if self._suffixes else path
            self.shell.run(lambda: clinic.prefer(folder=str(folder)), busy=None)
        self._then(path)
