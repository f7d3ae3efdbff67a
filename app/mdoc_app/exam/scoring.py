"""Storing an exam's photos and scoring them: by the small model at once, and by the large one later."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.photo import Photo, Pixels
from mdoc.records.schema import Pair
from mdoc.scoring.crop import SEARCH_SIDE
from mdoc.scoring.decision import Light, Reason
from mdoc.scoring.result import Result
from mdoc_app.exam.photos import DETAIL_SIDE, PairPhotos
from mdoc_app.hosts.rig import Rig
from mdoc_app.storage.clinic import Clinic


class ExamScoring:
    def __init__(self, clinic: Clinic, exam_id: str) -> None:
        self._clinic, self._store, self._models, self._exam_id = clinic, clinic.store, clinic.models, exam_id

    def capture(self, rig: Rig, site_id: str, fluorescence: bool) -> PairPhotos:
        """Take the photos. They are stored even if scoring fails."""
        photos: dict[Light, Photo] = {}

        def decode(light: Light, photo: Photo) -> None:
            photos[light] = photo
            if light == "wl":  # while the camera takes the other
                for side in SEARCH_SIDE, DETAIL_SIDE:  # for the model, and for the screen
                    meanwhile.submit(photo.pixels, side)

        with ThreadPoolExecutor(2) as meanwhile:
            taken, device = rig.capture(fluorescence, decode)
            wl, af = photos["wl"], photos.get("af")
            preview = meanwhile.submit(lambda: self._models.scorer.preview(wl, af, problems=taken.problems))
            pair = self._store.add_pair(self._exam_id, site_id, taken.wl, taken.af, device, taken.problems)
        return self._finish(PairPhotos(self._store, pair, wl, af), preview.result())

    def import_files(self, site_id: str, wl: bytes, af: bytes | None) -> PairPhotos:
        """Files are scored before they are stored, so that one which cannot be read leaves nothing behind."""
        photos = (
            Photo.open(wl, tr("the white-light file")),
            None if af is None else Photo.open(af, tr("the fluorescence file")),
        )
        preview = self._models.scorer.preview(*photos)
        pair = self._store.add_pair(self._exam_id, site_id, wl, af)
        return self._finish(PairPhotos(self._store, pair, *photos), preview)

    def score_again(self, photos: PairPhotos, mask: Pixels | None = None) -> PairPhotos:
        """Add a result, within any new outline. A warning of room light carries over to it."""
        room_light = any(Reason.ROOM_LIGHT in each.assessment.reasons for each in photos.pair.findings)
        problems = (Reason.ROOM_LIGHT,) if room_light else photos.pair.problems
        scorer = self._models.scorer
        preview = scorer.preview(photos.wl, photos.af, mask, problems=problems)
        return self._store_result(photos, self._models.finish(scorer, preview), corrected=mask is not None)

    def score_left_over(self, pair: Pair) -> None:
        """Score a pair that has no result. If that fails, it stays "not assessed", which clears nobody."""
        try:
            self._clinic.prefer(open_exam="")  # if scoring kills the app, the next unlock must not try again
            self.score_again(PairPhotos.read(self._store, pair))
        except MdocError:
            pass
        except Exception:  # such as a lack of memory: the exam must still open
            logging.getLogger(__name__).exception("a photo was not scored")

    def _finish(self, photos: PairPhotos, preview: Result) -> PairPhotos:
        """Store the result or, if the large model takes part, queue the rest of the scoring."""
        scorer, pair_id = self._models.scorer, photos.pair.id
        if not scorer.large:
            return self._store_result(photos, preview)

        def finish() -> None:
            self._store.add_result(self._exam_id, pair_id, self._models.finish(scorer, preview))
            self._clinic.sync.wake()

        self._clinic.scoring.add(pair_id, finish)
        return replace(photos, preview=preview)

    def _store_result(self, photos: PairPhotos, result: Result, corrected: bool = False) -> PairPhotos:
        finding = self._store.add_result(self._exam_id, photos.pair.id, result, corrected)
        _, pair = self._store.exam(self._exam_id).find_pair(photos.pair.id)
        return replace(photos, pair=pair, finding=finding)
