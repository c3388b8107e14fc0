"""profkit"""
