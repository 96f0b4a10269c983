"""JAFA's network: one set encoder, shared by a duelling Q-network and a predictor."""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from afakit._core import networks
from afakit._core.networks import mlp
from afakit._core.problem import Problem
from afakit._core.settings import Settings
from afakit.policies._agent_predictor import Advice


class JointNetworkSettings(Settings):
    # What reads the features: JAFA's attention and LSTM, or one summed layer, which is faster.
    encoder: Literal["set_lstm", "summed"] = "set_lstm"
    # The size of each observed feature's embedding, and of the LSTM. The encoding is twice this.
    embedding: PositiveInt = 32
    # The hidden widths of the network that embeds a feature.
    reader: tuple[PositiveInt, ...] = (32, 32)
    # Rounds of attention over the observed features.
    reading_rounds: PositiveInt = 5
    # The hidden widths of the Q-network.
    q_network: tuple[PositiveInt, ...] = (64, 64)
    # The hidden widths of the predictor.
    predictor: tuple[PositiveInt, ...] = (64, 64)


class SetEncoder(nn.Module):
    """Read, then process: an LSTM attends to the observed features for several rounds."""

    def __init__(self, features: int, settings: JointNetworkSettings) -> None:
        super().__init__()
        self.rounds = settings.reading_rounds
        widths = (*settings.reader, settings.embedding)
        # Each index has its own slope and offset: a linear layer on (value, 1) x one-hot index.
        self.first = networks.Embedding(features, 2 * widths[0])
        self.reader = nn.Sequential(nn.ReLU(), mlp(widths)) if settings.reader else nn.Identity()
        self.process = networks.LSTMCell(settings.embedding, settings.embedding)

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        """(cases, 2 * embedding), which is zero for a case that knows nothing."""
        # Only the known features are read. Each set is padded to the size of the largest.
        largest_set = max(int(known.sum(1).max()), 1)
        present, index = known.float().topk(largest_set, dim=1)
        slope, offset = self.first(index).chunk(2, dim=2)
        members = self.reader(values.gather(1, index)[..., None] * slope + offset)
        members = nn.functional.normalize(members, dim=2) * present[..., None]

        padding_penalty = 1e9 * (present - 1)
        # Attention averages. The root of the count gives back the size of the set.
        root_of_count = present.sum(1, keepdim=True).sqrt()
        query = cell = read = members.new_zeros(len(members), members.shape[2])
        for _ in range(self.rounds):
            scores = (members * query[:, None]).sum(2) + padding_penalty
            attention = scores.softmax(1)
            read = (attention[..., None] * members).sum(1) * root_of_count
            query, cell = self.process(read, (query, cell))
        knows_something = present[:, :1]
        return torch.cat([read, query], dim=1) * knows_something


class SummedEncoder(nn.Module):
    """Each observed feature adds a learned linear function of its value."""

    def __init__(self, features: int, settings: JointNetworkSettings) -> None:
        super().__init__()
        self.layer = networks.Linear(2 * features, 2 * settings.embedding)

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        return self.layer(torch.cat([values * known, known.float()], dim=1)).relu()


ENCODERS = {"set_lstm": SetEncoder, "summed": SummedEncoder}


class JointNetwork(nn.Module):
    def __init__(self, problem: Problem, settings: JointNetworkSettings, advice_size: int) -> None:
        super().__init__()
        self.problem = problem
        self.encoder = ENCODERS[settings.encoder](problem.n_features, settings)
        size = 2 * settings.embedding + advice_size
        # The duelling head gives the state's value, then an advantage for each group and for stop.
        self.duel = mlp([size, *settings.q_network, problem.n_groups + 2], zero_output=True)
        self.predictor = mlp([size, *settings.predictor, problem.task.n_outputs])

    def forward(self, values: Tensor, known: Tensor, advice: Advice) -> tuple[Tensor, Tensor]:
        """(cases, groups + 1) action values, the last for stopping, and the predictor's outputs."""
        encoding = self.encoder(self.problem.spread(values), known)
        encoding = torch.cat([encoding, advice.summary], dim=1)
        head = self.duel(encoding)
        state_value = head[:, :1]
        advantage = head[:, 1:]
        q = state_value + advantage - advantage.mean(1, keepdim=True)
        return q, self.predictor(encoding) + advice.outputs
