"""The places in a mouth that can be chosen, and the photo tour that visits them in turn."""

from dataclasses import dataclass

from mdoc.language import N_
from mdoc.records.schema import Observation
from mdoc.records.terms import Anatomy, Jaw, Side


@dataclass(frozen=True)
class MouthPlace:
    anatomy: Anatomy
    side: Side = Side.MIDLINE
    jaw: Jaw = Jaw.NOT_RECORDED

    @classmethod
    def of(cls, site: Observation) -> "MouthPlace":
        return cls(*site.place)

    @classmethod
    def from_key(cls, key: str) -> "MouthPlace":
        anatomy, side, jaw = key.split("/")
        return cls(Anatomy(anatomy), Side(side), Jaw(jaw))

    @property
    def key(self) -> str:
        """A name that is the same in every language."""
        return f"{self.anatomy}/{self.side}/{self.jaw}"

    @property
    def name(self) -> str:
        return Observation(anatomy=self.anatomy, side=self.side, jaw=self.jaw).name

    @property
    def paired(self) -> bool:
        """Whether there is one on each side, and none in the middle."""
        return self.anatomy in (Anatomy.BUCCAL_MUCOSA, Anatomy.LATERAL_TONGUE, Anatomy.RETROMOLAR_TRIGONE)


# The ten sites of Mitbander et al., with the lips, the retromolar areas and the top of the tongue.
TOUR = (
    MouthPlace(Anatomy.FLOOR_OF_MOUTH),
    MouthPlace(Anatomy.VENTRAL_TONGUE),
    MouthPlace(Anatomy.LATERAL_TONGUE, Side.RIGHT),
    MouthPlace(Anatomy.LATERAL_TONGUE, Side.LEFT),
    MouthPlace(Anatomy.DORSAL_TONGUE),
    MouthPlace(Anatomy.BUCCAL_MUCOSA, Side.RIGHT),
    MouthPlace(Anatomy.RETROMOLAR_TRIGONE, Side.RIGHT),
    MouthPlace(Anatomy.BUCCAL_MUCOSA, Side.LEFT),
    MouthPlace(Anatomy.RETROMOLAR_TRIGONE, Side.LEFT),
    MouthPlace(Anatomy.LIP, jaw=Jaw.LOWER),
    MouthPlace(Anatomy.GINGIVA, jaw=Jaw.LOWER),
    MouthPlace(Anatomy.LIP, jaw=Jaw.UPPER),
    MouthPlace(Anatomy.GINGIVA, jaw=Jaw.UPPER),
    MouthPlace(Anatomy.HARD_PALATE),
    MouthPlace(Anatomy.SOFT_PALATE),
)

HOW_TO_SHOW = {
    Anatomy.DORSAL_TONGUE: N_("Have the patient put the tongue out, relaxed."),
    Anatomy.RETROMOLAR_TRIGONE: N_("Retract the cheek, with the mouth wide open."),
    Anatomy.LIP: N_("Turn the lip outward, and dry it."),
    Anatomy.OTHER: "",
    Anatomy.FLOOR_OF_MOUTH: N_("Have the patient lift the tongue to the palate."),
    Anatomy.VENTRAL_TONGUE: N_("Have the patient curl the tip of the tongue up and back."),
    Anatomy.LATERAL_TONGUE: N_("Hold the tongue with gauze, and draw it to the other side."),
    Anatomy.BUCCAL_MUCOSA: N_("Retract the cheek, with the mouth half open."),
    Anatomy.GINGIVA: N_("Retract the lip, with the teeth together."),
    Anatomy.HARD_PALATE: N_("Tilt the head back, with the mouth wide open."),
    Anatomy.SOFT_PALATE: N_('Hold the tongue down, and have the patient say "ah".'),
}
