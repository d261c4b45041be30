"""Making a skill shorter, with proof that it does as well."""
