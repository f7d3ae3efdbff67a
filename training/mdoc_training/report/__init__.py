"""What the imaging and cohort reports share: the page, plots, subgroups and checklists."""
