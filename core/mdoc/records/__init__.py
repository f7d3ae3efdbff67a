"""Patients and their exams: the record, and the encrypted store that keeps it."""
