"""Telling a judge what is in a workbook, a document, a slide deck, a PDF or an image."""
