"""The History screen: searching, charts, exports, and the Live screen of a past moment."""
