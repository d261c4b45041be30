"""The one pipeline that every change goes through: propose, measure, gate, record."""
