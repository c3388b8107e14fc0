"""What every kind of result is written with: tables, units, and self-contained pages."""
