"""Whether two runs differ, and why.

A policy judges their metrics, `operators` and `functions` find the cause in their profiles,
`judged` joins the two, and `result.Comparison` writes the outputs.
"""
