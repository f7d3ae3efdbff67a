"""The PDF that a technician signs."""

from pathlib import Path

from mdoc.language import ENGLISH, speaking
from mdoc.pdf import AMBER, GREEN, RED, Document
from mdoc_device.calibration.measures.limits import Limits
from mdoc_device.calibration.measures.measurement import Check
from mdoc_device.calibration.profile import Profile


def verdict_of(profile: Profile) -> tuple[str, str]:
    """Return the certificate's headline, and a text that gives the reasons for it."""
    reasons = [
        f"{label}: {', '.join(check.text for check in checks)}."
        for label, checks in (("Out of specification", profile.failed), ("Not checked", profile.skipped))
        if checks
    ]
    headline = "Failed, and incomplete" if len(reasons) == 2 else profile.verdict.capitalize()
    if profile.verdict == "incomplete":
        reasons.insert(0, "This calibration is incomplete, and does not certify the device.")
    passed = f"Every check is within its limits. Calibrate again by {profile.due}."
    return headline, " ".join(reasons) or passed


@speaking(ENGLISH)
def certificate(profile: Profile, font: Path | None = None) -> bytes:
    """Return the certificate as a PDF. It has no pictures if the profile was read from a file."""
    page = Document(
        f"mDOC calibration certificate {profile.id}",
        footer=f"Profile {profile.id}, device {profile.device}. mDOC is research software. "
        "This is no assessment of photobiological safety under IEC 62471.",
        simulated=profile.simulated,
        font=font,
    )
    page.headline("Calibration certificate", "mDOC white-light and autofluorescence imager")
    page.banner(*verdict_of(profile), {"passed": GREEN, "failed": RED, "incomplete": AMBER}[profile.verdict])
    versions = {**profile.versions, "firmware": profile.firmware or "not read"}
    usual = profile.limits == Limits()
    page.facts(
        [
            ("Device", profile.device),
            ("Phone", f"{profile.phone}, lens {profile.lens}" if profile.lens else profile.phone),
            ("Operator", profile.operator),
            ("Date", f"{profile.made_at.astimezone():%Y-%m-%d %H:%M %Z}"),
            ("Power meter", profile.meter or "not recorded"),
            ("Meter calibrated", str(profile.meter_calibrated or "not recorded")),
            ("LED brightness", str(profile.brightness or "none certified")),
            ("Limits", "the default specification" if usual else "changed from the default"),
            ("Versions", ", ".join(f"{name} {version}" for name, version in versions.items())),
        ]
    )

    page.heading("Results")
    results = {result.check: result for result in profile.results}
    rows = []
    for check in Check:
        if check not in results:
            rows.append([check.text, "", "", "", "skipped"])
            continue
        for index, figure in enumerate(results[check].figures):
            verdict = {True: "pass", False: "FAIL", None: ""}[figure.passed]
            rows.append(["" if index else check.text, figure.name, figure.measured, figure.limit, verdict])
    page.grid(["Check", "Quantity", "Measured", "Limit", "Result"], rows, [45, 55, 31, 39, 16])
    page.ln(6)
    page.facts([("Signed", "_" * 48)])

    page.add_page()
    page.heading("Limits used")
    defaults = {name: value for name, _, value in Limits().described()}
    page.grid(
        ["Limit", "Value", "Default, if changed"],
        [
            [meaning, value, "" if value == defaults[name] else defaults[name]]
            for name, meaning, value in profile.limits.described()
        ],
        [78, 50, 50],
    )
    for result in profile.results:
        page.heading(result.check.text, room=105 if result.picture else 16)
        page.paragraph(result.text)
        if result.picture:
            page.pictures([("", result.picture)], columns=1, tallest=87)
    return page.to_bytes()
