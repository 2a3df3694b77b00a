"""Models over whole dialogues: the state tracker, the VRNN, its actions and the flow map."""
