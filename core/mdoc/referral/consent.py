"""What a patient is asked to agree to. A signature is stored with the version of these words."""

from mdoc.language import N_

# Raise it with any change of meaning, and keep the earlier words in docs/reference/referral.md.
VERSION = 1

INTRODUCTION = N_("You may say no to any of these, or change your mind later. We will still examine you.")
# By the field of `Consent` that each answers.
QUESTIONS = {
    "imaging": N_("May we take photos of your mouth, and keep them with your record?"),
    "review": N_("May we send the photos and findings to a specialist, without your name?"),
    "research": N_("May they be used for research and to improve this app, without your name?"),
}
DECLARATION = N_("I have read this, or it was read to me. These are my answers.")
