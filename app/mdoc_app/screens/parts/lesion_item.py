"""A lesion that is followed over time, as a line of a list."""

from kivy.uix.widget import Widget

from mdoc.advice.history import Lesion
from mdoc.language import tr
from mdoc_app import wording
from mdoc_app.screens.parts.site_list import site_thumbnail
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Callback, Item
from mdoc_app.ui.notices import Tag


def lesion_facts(lesion: Lesion) -> str:
    seen = wording.impression_and_size(lesion.site)
    return f"{seen}\n{tr('First seen {date}', date=lesion.first_seen)}"


def lesion_tag(lesion: Lesion) -> Tag:
    state = wording.lesion_state(lesion)
    return Tag(wording.joined(state.title, state.text), state.tone)


def lesion_thumbnail(shell: Shell, lesion: Lesion) -> Widget | None:
    """Return a thumbnail of the lesion's latest photo, if it has one."""
    photographed = [each.site for each in lesion.sightings if each.site.pairs]
    return site_thumbnail(shell, photographed[-1]) if photographed else None


def lesion_item(shell: Shell, lesion: Lesion, action: Callback) -> Item:
    picture = lesion_thumbnail(shell, lesion)
    return Item(lesion.name, lesion_facts(lesion), action, picture or "lesion", lesion_tag(lesion))
