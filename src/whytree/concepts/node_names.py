from whytree.concepts.naming import name_nodes

name_tree = name_nodes
