"""Is NEW better than OLD?"""
