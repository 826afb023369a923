from tests.support.control_plane import control_plane, plane

__all__ = ["control_plane", "plane"]
