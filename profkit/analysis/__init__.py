"""Questions asked of a profile: call trees, operators, filters and diagnoses."""
