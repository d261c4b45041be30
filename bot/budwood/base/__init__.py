"""What every other package uses: errors, values, secrets, Markdown, numbers and words."""
