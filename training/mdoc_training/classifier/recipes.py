"""How a branch is trained. docs/models.md gives the evidence for `robust`."""

from pydantic import BaseModel, ConfigDict


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    epochs: int
    batch: int
    learning_rate: float
    frozen_layers: int = 0  # of 13; the first four find edges, and would take half of the training time
    locate: float = 0  # the weight of the loss on where the lesion is, given lesion masks
    graft: float = 0  # the share of photos that get a patch of another one
    beside: float = 0  # the share of healthy views that are cut from beside a marked lesion
    agree: float = 0  # the weight of the loss on the difference between two shots of one view
    teacher: float = 0  # the weight of the loss on DINOv2's features, for real white-light photos
    large: bool = False  # whether heads are fitted for the large model, on real photos
    closest: float = 0.65  # the smallest crop, as a share of the side; less could cut a lesion off
    closest_healthy: float = 0.65  # likewise for a healthy photo
    notes: tuple[str, ...] = ()  # for the report's methods

    @property
    def robust(self) -> bool:
        return self.name == "robust"


RECIPES = {
    "robust": Recipe(
        name="robust",
        epochs=30,
        batch=16,
        learning_rate=4e-4,
        frozen_layers=4,
        locate=0.3,
        graft=0.3,
        beside=0.3,
        agree=0.3,
        teacher=4,
        large=True,
    ),
    "paper": Recipe(
        name="paper",
        epochs=120,
        batch=5,
        learning_rate=1e-3,
        closest=0.85,
        closest_healthy=0.85,
        notes=(
            "The paper names no optimizer, learning rate, decay, patience or augmentation. This run guessed "
            "SGD with momentum 0.9 at 0.001, divided by 10 every 20 epochs, a patience of 10 after half of "
            "the epochs, quarter turns, flips and mild crops. The labels were not balanced.",
            "Unlike the paper, it splits by patient, stops early on a fifth of the training patients rather "
            "than on the fold that it is scored on, and sets thresholds without the holdout.",
        ),
    ),
}
