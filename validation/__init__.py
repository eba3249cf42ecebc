"""Commands that reproduce the accuracy figures of docs/validation.md."""
