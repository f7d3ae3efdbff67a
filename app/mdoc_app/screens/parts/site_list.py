"""The sites of an exam as a list: those that matter by name, and the normal ones as a count."""

from functools import partial

from kivy.uix.widget import Widget

from mdoc.advice.results import gravest_pair
from mdoc.language import plural, tr
from mdoc.records.schema import Site
from mdoc.records.terms import Advice
from mdoc_app import wording
from mdoc_app.exam import advice_words
from mdoc_app.exam.photos import PairPhotos
from mdoc_app.exam.visit import PatientVisit
from mdoc_app.screens.parts.thumbnail import thumbnail
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Item
from mdoc_app.ui.layout import WidgetColumn, muted_text
from mdoc_app.ui.notices import Tag


def open_site(shell: Shell, visit: PatientVisit, site: Site) -> None:
    """Open the site's gravest result or, if it has no photo, its description."""
    if site.pairs:
        shell.go.result(visit, site.id, partial(PairPhotos.of_site, shell.open.store, site))
    else:
        shell.go.edit_site(visit, site, partial(shell.go.conclusion, visit))


def site_thumbnail(shell: Shell, site: Site) -> Widget | None:
    gravest = gravest_pair(site)
    return thumbnail(shell, site.name, partial(shell.open.store.picture, gravest[0].wl)) if gravest else None


def site_list(shell: Shell, visit: PatientVisit) -> WidgetColumn:
    advice = {site.id: visit.recommendation.of_site(site.id).advice for site in visit.exam.sites}

    def item(site: Site) -> Item:
        tone, title, _ = advice_words.of_advice(advice[site.id])
        if advice[site.id] is Advice.NOTHING_FOUND:
            title = tr("Nothing found")
        review = tr("Specialist: {opinion}", opinion=site.review.text) if site.review else ""
        detail = wording.joined(wording.impression_and_size(site), review, by="\n")
        action = partial(open_site, shell, visit, site)
        return Item(site.name, detail, action, site_thumbnail(shell, site) or "edit", Tag(title, tone))

    ordered = sorted(visit.exam.sites, key=lambda site: advice[site.id].rank)
    normal = [site for site in ordered if advice[site.id] is Advice.NOTHING_FOUND and not site.review]
    folded = WidgetColumn()
    if normal:
        title = plural("{n} normal site", "{n} normal sites", len(normal))
        folded.show(Item(title, "", lambda: folded.show(*map(item, normal)), "check"))
    return WidgetColumn(
        *(item(site) for site in ordered if site not in normal),
        folded if normal else None,
        muted_text(tr("The whole mouth was examined.")) if visit.exam.whole_mouth else None,
    )
