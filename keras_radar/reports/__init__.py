"""Figures and HTML pages. Drawing only: the numbers come from the parts before this one."""
