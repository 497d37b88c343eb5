"""Task documents and role prompts, as Jinja templates."""
