"""Users' tables: reading them as people save them, and turning them into numbers. No torch."""
