"""The large model's part in training: SigLIP's frozen features, and the head that is fitted on them."""
