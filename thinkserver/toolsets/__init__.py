"""The thinking tools: each set maps its own arguments and results onto `thinking`."""
