"""What only a phone has: its document dialogs, share sheet, screen lock and volume keys."""

import mimetypes
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, cast
from urllib.parse import quote, unquote

from mdoc.errors import MdocError
from mdoc.language import N_, tr
from mdoc.records.vault.keys import Keystore
from mdoc_app.hosts.android import java
from mdoc_app.hosts.android.keystore import PhoneKeystore
from mdoc_app.hosts.documents import ChosenFile

_REQUEST = 405
_OUT_OF_REACH = N_("the folder is out of reach: plug the drive in, or choose another")
_NO_ANSWER = N_("the app that holds the file did not answer: try again")
_DOWNLOADS, _STORAGE = "com.android.providers.downloads.documents", "com.android.externalstorage.documents"


class Phone:
    """Android's dialogs and services. Callbacks run on Android's thread, and not if the user cancels."""

    def __init__(self) -> None:
        self._keyguard = java.service(java.Activity.KEYGUARD_SERVICE, java.KeyguardManager)
        self._awaited: Callable[[java.Intent], object] | None = None
        self._shared = Path(java.activity.getCacheDir().getAbsolutePath()) / "shared"
        self.forget_shared()
        import_module("android.activity").bind(on_activity_result=self._answered)

    @property
    def has_screen_lock(self) -> bool:
        return self._keyguard.isDeviceSecure()

    def confirm_owner(self, then: Callable[[Keystore], object]) -> None:
        intent = self._keyguard.createConfirmDeviceCredentialIntent(java.NULL, java.NULL)
        if intent is not None:  # None without a screen lock
            self._ask(intent, lambda _: then(PhoneKeystore()))

    def choose_document(self, mime_type: str, then: Callable[[ChosenFile], object]) -> None:
        intent = java.Intent(java.Intent.ACTION_OPEN_DOCUMENT).addCategory(java.Intent.CATEGORY_OPENABLE)
        self._ask(
            intent.setType(mime_type),
            lambda answer: then(_document(_uri(answer), _name_of(_uri(answer)), "r")),
        )

    def create_document(self, name: str, then: Callable[[ChosenFile], object]) -> None:
        intent = java.Intent(java.Intent.ACTION_CREATE_DOCUMENT).addCategory(java.Intent.CATEGORY_OPENABLE)
        # pyjnius would pass a plain str to the overload for char[].
        intent.setType(_mime_type(name)).putExtra(java.Intent.EXTRA_TITLE, java.String(name))
        self._ask(intent, lambda answer: then(_document(_uri(answer), name, "w")))

    def choose_folder(self, then: Callable[[str], object]) -> None:
        self._ask(
            java.Intent(java.Intent.ACTION_OPEN_DOCUMENT_TREE), lambda answer: then(_uri(answer).toString())
        )

    def create(self, folder: str, name: str) -> tuple[str, ChosenFile]:
        """Make a file in a folder that is not on this phone, and keep the right to write there."""
        contract, resolver, tree = (
            java.DocumentsContract,
            java.activity.getContentResolver(),
            java.Uri.parse(folder),
        )
        inside, authority = contract.getTreeDocumentId(tree), tree.getAuthority()
        if authority == _DOWNLOADS or (authority == _STORAGE and inside.startswith(("primary:", "home:"))):
            raise MdocError(
                tr("a backup on this phone is lost with it: choose a USB drive, or your practice's storage")
            )
        with java.failing_as(MdocError, tr(_OUT_OF_REACH)):
            rights = java.Intent.FLAG_GRANT_READ_URI_PERMISSION | java.Intent.FLAG_GRANT_WRITE_URI_PERMISSION
            resolver.takePersistableUriPermission(tree, rights)
            parent = contract.buildDocumentUriUsingTree(tree, inside)
            made = contract.createDocument(resolver, parent, _mime_type(name), name)
        if made is None:
            raise MdocError(tr(_OUT_OF_REACH))
        return made.toString(), _document(made, name, "w")

    def document(self, address: str) -> ChosenFile:
        """Return a file that `create` made, for reading."""
        uri = java.Uri.parse(address)
        return _document(uri, _name_of(uri), "r")

    def remove(self, address: str) -> None:
        with suppress(OSError), java.failing_as(OSError, "it is gone already"):
            java.DocumentsContract.deleteDocument(java.activity.getContentResolver(), java.Uri.parse(address))

    def folder_name(self, folder: str) -> str:
        return unquote(folder.rpartition("/")[2])

    def share(self, name: str, content: bytes) -> None:
        """Open the share sheet. The file stays in our private cache until the next lock or start."""
        self._shared.mkdir(exist_ok=True)
        (self._shared / name).write_bytes(content)
        authority = f"{java.activity.getPackageName()}.files"
        with java.failing_as(MdocError, tr("the share sheet did not open: save the file instead")):
            uri: java.Uri = java.FileProvider.getUriForFile(
                java.activity, authority, java.File(str(self._shared / name))
            )
            intent = java.Intent(java.Intent.ACTION_SEND).setType(_mime_type(name))
            intent.putExtra(java.Intent.EXTRA_STREAM, java.seen_as(java.Parcelable, uri))
            intent.addFlags(java.Intent.FLAG_GRANT_READ_URI_PERMISSION)
            java.activity.startActivity(java.Intent.createChooser(intent, java.NULL))

    def dial(self, number: str) -> None:
        """Open the phone's dialler with the number in it."""
        self._hand_over(java.Intent(java.Intent.ACTION_DIAL), f"tel:{quote(number)}")

    def compose(self, number: str, text: str) -> None:
        """Open the phone's messaging app with a text that is ready to send."""
        intent = java.Intent(java.Intent.ACTION_SENDTO).putExtra("sms_body", java.String(text))
        self._hand_over(intent, f"smsto:{quote(number)}")

    def forget_shared(self) -> None:
        shutil.rmtree(self._shared, ignore_errors=True)

    def use_volume_keys(self, as_shutter: bool) -> None:
        java.MainActivity.useVolumeKeys(as_shutter)

    def _hand_over(self, intent: "java.Intent", address: str) -> None:
        with java.failing_as(MdocError, tr("this device has no app for that: use another phone")):
            java.activity.startActivity(intent.setData(java.Uri.parse(address)))

    def _ask(self, intent: "java.Intent", then: "Callable[[java.Intent], object]") -> None:
        self._awaited = then
        java.activity.startActivityForResult(intent, _REQUEST)

    def _answered(self, request: int, result: int, answer: "java.Intent") -> None:
        if request == _REQUEST:
            then, self._awaited = self._awaited, None
            if then and result == java.Activity.RESULT_OK:
                then(answer)


def _mime_type(name: str) -> str:
    return mimetypes.guess_type(name)[0] or "application/octet-stream"


def _uri(answer: "java.Intent") -> "java.Uri":
    return cast("java.Uri", answer.getData())


def _document(uri: "java.Uri", name: str, mode: str) -> ChosenFile:
    return ChosenFile(name, partial(_open, uri, mode))


def _name_of(uri: "java.Uri") -> str:
    """Return the name that the app which holds a file shows for it."""
    with suppress(OSError), java.failing_as(OSError, "it has no name"):
        rows = java.activity.getContentResolver().query(uri, java.NULL, java.NULL, java.NULL, java.NULL)
        if rows is not None:
            with closing(rows):
                if rows.moveToFirst() and (name := rows.getString(rows.getColumnIndex("_display_name"))):
                    return name
    return tr("The chosen file")


@contextmanager
def _open(uri: "java.Uri", mode: str) -> Iterator[BinaryIO]:
    """Open a document. Android must close it, since only that tells a cloud's app to store the file."""
    with java.failing_as(MdocError, tr("the file did not open: choose another")):
        descriptor = java.activity.getContentResolver().openFileDescriptor(uri, mode)
    if descriptor is None:
        raise MdocError(tr(_NO_ANSWER))
    with java.failing_as(MdocError, tr(_NO_ANSWER)):
        try:
            with os.fdopen(descriptor.getFd(), f"{mode}b", closefd=False) as file:
                if mode == "w" and os.fstat(file.fileno()).st_size:  # Android may leave an old file's end
                    file.truncate(0)
                yield cast(BinaryIO, file)
            descriptor.checkError()
        except BaseException:
            descriptor.closeWithError("mDOC did not finish with the file")
            raise
        descriptor.close()
