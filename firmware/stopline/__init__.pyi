from .robot import Robot as Robot

KEPT_AS: str
