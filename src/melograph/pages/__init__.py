"""What the report and the listening test share: a template loader, a style sheet and a sound."""
