"""The part of the letter that shows each lesion with its photos, and sums up the normal sites."""

from collections.abc import Sequence
from functools import cache, partial

from mdoc.advice.grounds import Recommendation
from mdoc.advice.history import Sighting, earlier_visits
from mdoc.advice.results import gravest_pair
from mdoc.language import N_, day, tr
from mdoc.pdf import Document
from mdoc.records.schema import Device, Exam, Site
from mdoc.records.store import Store
from mdoc.records.terms import Advice, Histopathology, SecondLook
from mdoc.referral import wording
from mdoc.referral.photos import clean_copy, stored_photo
from mdoc.referral.wording import joined
from mdoc.scoring.decision import DISCLAIMER, Assessment

_PHOTO_SIDE, _THUMBNAIL_SIDE = 1200, 600  # pixels: room to zoom in on a screen
_PHOTO_HEIGHT, _THUMBNAIL_HEIGHT = 95, 42  # millimetres
_EARLIER_PHOTOS = 2  # visits
_READS = {"wl": N_("white light only"), "af": N_("autofluorescence only"), "fused": N_("both lights")}
_LIMITS = N_(
    "It has not been validated for clinical use. The model judges photos alone: it cannot palpate, and knows "
    "nothing of the history. A low score does not rule out disease, and never cancels a red flag. A score is "
    "not the chance of cancer. Inflammation can look dark under autofluorescence too. The overlay shows "
    "where the model looked, not the margin of a lesion."
)


class Findings:
    """An exam's sites and the patient's open lesions, in the order and form that the letter gives them."""

    def __init__(self, store: Store, exam: Exam, history: Sequence[Exam], advised: Recommendation) -> None:
        self._exam, self._history, self._advised = exam, history, advised
        self._jpeg = cache(partial(_jpeg, store))  # the first page shows one of them again
        self.sites = sorted(exam.sites, key=lambda site: advised.of_site(site.id).criterion.rank)
        # Each of these gets a section: today's sites that matter, and open lesions not seen today.
        sections = [Sighting(exam, site) for site in self.sites if self._matters(site)]
        for lesion in advised.lesions:
            if lesion.is_open and lesion.sightings[-1].exam.id != exam.id:
                sections.append(lesion.sightings[-1])
        order = [site.id for each in advised.grounds if (site := each.site or each.earlier_site)]
        self._sections = sorted(sections, key=lambda seen: [*order, seen.site.id].index(seen.site.id))

    def gravest_photo(self) -> list[tuple[str, bytes | None]]:
        """Return the latest white-light photo of the gravest finding that has one, with its caption."""
        for seen in self._sections:
            for exam, site in (seen.exam, seen.site), *earlier_visits(seen.exam, seen.site, self._history):
                if self._matters(site) and (shown := gravest_pair(site)):
                    return [self._picture(f"{site.name}, {day(exam.at)}", shown[0].wl, _PHOTO_SIDE)]
        return []

    def summary(self) -> list[tuple[str, str]]:
        """Return a line for each site that matters, and one for all the normal sites together."""
        exam, rows = self._exam, []
        for site in filter(self._matters, self.sites):
            model = tr("Model: {result}", result=_model(site))
            rows.append(f"{site.name}: {site.impression.text}. {model}. {wording.site_decision(exam, site)}.")
        others = [site for site in self.sites if not self._matters(site)]
        whole = tr("Examined, and nothing else seen") if rows else tr("Examined, and nothing seen")
        return [
            (tr("Findings"), "\n".join(rows)),
            (tr("Seen as normal"), self._together([site for site in others if site.looks_normal])),
            (tr("No impression given"), self._together([site for site in others if not site.looks_normal])),
            (tr("Whole mouth"), whole if exam.whole_mouth else ""),
        ]

    def _together(self, sites: Sequence[Site]) -> str:
        """Name the sites in one line. Those of which there is more to say share a line with that remark."""
        groups: dict[str, list[str]] = {}
        for site in sites:
            ground = self._advised.of_site(site.id)
            settled = ground.advice is Advice.NOTHING_FOUND and site.second_look is SecondLook.NOT_RECORDED
            groups.setdefault("" if settled and site.looks_normal else ground.text, []).append(site.name)
        lines = ((joined(names).capitalize(), remark) for remark, names in sorted(groups.items()))
        return "\n".join(joined(line, ": ") for line in lines)

    def lay_out(self, pdf: Document) -> None:
        """Add a section for each lesion, and then the model's provenance and limits."""
        for seen in self._sections:
            self._site(pdf, seen.exam, seen.site)
            self._earlier(pdf, earlier_visits(seen.exam, seen.site, self._history))
        sites = [*self._exam.sites, *(seen.site for seen in self._sections)]
        if models := [_provenance(each) for site in sites for each in site.assessments]:
            devices = [_device(pair.device) for site in sites for pair in site.pairs]
            pdf.heading(tr("The model and its limits"), room=25)
            pdf.paragraph(f"{tr(DISCLAIMER)} {tr(_LIMITS)}", muted=True)
            rows = (tr("Model"), models), (tr("Device"), devices)
            pdf.facts([(label, "\n".join(dict.fromkeys(lines))) for label, lines in rows], 20)

    def _matters(self, site: Site) -> bool:
        """Return whether a site has a lesion, a biopsy or a ground for referral."""
        if site.is_lesion or site.histopathology.taken or site.id in self._exam.referred_site_ids:
            return True
        own = (each for each in self._advised.grounds if each.site == site and not each.earlier)
        return any(ground.advice.refers for ground in own)

    def _site(self, pdf: Document, exam: Exam, site: Site) -> None:
        title = (
            site.name
            if exam.id == self._exam.id
            else tr("{site}, as seen on {date}", site=site.name, date=exam.at)
        )
        pdf.heading(title, room=_PHOTO_HEIGHT + 5 if site.pairs else 24)
        pair, finding = gravest_pair(site) or (None, None)
        if pair:
            photos = [(tr("White light"), pair.wl), (tr("Autofluorescence"), pair.af)]
            photos.append((tr("Where the model looked"), finding.overlay if finding else None))
            shown = [self._picture(caption, name, _PHOTO_SIDE) for caption, name in photos if name]
            pdf.pictures(shown[:2], tallest=_PHOTO_HEIGHT)
        else:
            shown = []
        with pdf.sidebar(_THUMBNAIL_HEIGHT if shown[2:] else 0):
            pdf.pictures(shown[2:], tallest=_THUMBNAIL_HEIGHT)
        lesion = self._advised.lesion_at(site.id)
        others = [each.assessment for one in site.pairs for each in one.findings if each is not finding]
        unknown = tr("Not recorded") if site.is_lesion else ""
        biopsied = site.histopathology is not Histopathology.NOT_RECORDED or site.histopathology_note.text
        first = site.first_impression
        pdf.facts(
            [
                (tr("Clinical impression"), wording.noted(site.impression, site.note)),
                (
                    tr("Before the model's result"),
                    first.text if first and first is not site.impression else "",
                ),
                (tr("Size"), wording.size(site) or unknown),
                (tr("Duration"), wording.period(lesion.duration_days if lesion else None) or unknown),
                (
                    tr("Biopsy"),
                    wording.noted(site.histopathology, site.histopathology_note) if biopsied else "",
                ),
                (tr("Model's result"), _result(finding.assessment) if finding else tr("Not scored")),
                (tr("Outline"), tr("Corrected by the clinician") if finding and finding.corrected else ""),
                (tr("Its other results here"), "; ".join(map(wording.verdict, others))),
                (
                    tr("Refiled"),
                    tr("These photos were first filed elsewhere.") if pair and pair.moves else "",
                ),
                (
                    tr("Remote review"),
                    joined((site.review.text, site.review.note), ". ") if site.review else "",
                ),
                (tr("Clinician's decision"), wording.site_decision(exam, site)),
            ]
        )
        pdf.full_width()

    def _earlier(self, pdf: Document, visits: Sequence[tuple[Exam, Site]]) -> None:
        if not visits:
            return
        rows, pictures = [], []
        for exam, site in visits:
            biopsy = wording.biopsy(site.histopathology) if site.histopathology.taken else ""
            seen = joined((site.impression.text, wording.size(site)))
            seen = joined((seen, biopsy), ". ")
            rows.append((day(exam.at), seen, _model(site), wording.site_decision(exam, site)))
        for exam, site in visits[:_EARLIER_PHOTOS]:
            if shown := gravest_pair(site):
                for light, name in (tr("White light"), shown[0].wl), (tr("Autofluorescence"), shown[0].af):
                    if name:
                        pictures.append(
                            self._picture(f"{day(exam.at)}, {light.lower()}", name, _THUMBNAIL_SIDE)
                        )
        header = tr("Earlier visit"), tr("Clinical impression"), tr("Model"), tr("Clinician's decision")
        pdf.ln(1)
        pdf.grid(header, rows, (2, 5, 4, 3))
        pdf.pictures(pictures, columns=4, tallest=_THUMBNAIL_HEIGHT)

    def _picture(self, caption: str, name: str, side: int) -> tuple[str, bytes | None]:
        jpeg = self._jpeg(name, side)
        return caption if jpeg else tr("{photo}: damaged", photo=caption), jpeg


def _jpeg(store: Store, name: str, side: int) -> bytes | None:
    return clean_copy(stored_photo(store, name), side)


def _model(site: Site) -> str:
    _, finding = gravest_pair(site) or (None, None)
    return wording.verdict(finding.assessment) if finding else tr("Not scored")


def _result(assessment: Assessment) -> str:
    spread = ""
    if assessment.interval:
        low, high = assessment.interval
        spread = tr("90% interval {low:.2f} to {high:.2f}", low=low, high=high)
    return joined((wording.verdict(assessment), spread, wording.explanation(assessment)), ". ")


def _provenance(assessment: Assessment) -> str:
    return tr(
        "{model} (SHA-256 {checksum}), reading {lights}. "
        "Refers from {high:.2f}; finds nothing below {low:.2f}.",
        model=assessment.model,
        checksum=assessment.model_sha256[:12],
        lights=tr(_READS[assessment.head]),
        high=assessment.thresholds.refer,
        low=assessment.thresholds.no_referral,
    )


def _device(device: Device) -> str:
    parts = {
        tr("camera"): device.camera,
        tr("light"): device.light,
        tr("calibration"): device.calibration_profile,
    }
    return "; ".join([device.software, *(f"{name}: {value}" for name, value in parts.items() if value)])
