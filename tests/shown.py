"""A model file as `whytree show --json` describes it."""

import whytree


class Shown:
    def __init__(self, path):
        self.classifier = whytree.load(path)
        self.json = self.classifier.to_dict()
        self.card, self.concepts = self.json["card"], list(self.json["concepts"])
        self.node_names = [node["name"] for node in self.json["nodes"]]
        self.branches = [
            branch | {"node": node["name"]}
            for node in self.json["nodes"]
            for branch in node["branches"]
        ]

    def classes_using(self, concept):
        return {
            name for one in self.branches if concept in one["weights"] for name in one["classes"]
        }

    def classes_under(self, node):
        return {name for one in self.branches if one["node"] == node for name in one["classes"]}

    def node_above(self, label):
        return next(one["node"] for one in self.branches if one["classes"] == [label])
