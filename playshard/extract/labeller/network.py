"""The labeller's network: each step's motion goes in, and each channel's value comes out.

One small part sums up a step's motion, and another reads the steps around it. A period is one frame
at the labeller's own rate, and a spread is a channel's standard deviation.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from playshard.extract.labeller.motion import CAMERA_START, CELLS, GRID, WORKING_SIZE

# Cells are read in blocks of two by two, and the blocks are summed over regions.
ROWS, COLUMNS = GRID.height // 2, GRID.width // 2
BLOCKS, REGIONS = ROWS * COLUMNS, ROWS * COLUMNS // 4
PLANES, BLOCK_WIDTH, REGION_WIDTH, STEP_WIDTH = 13, 48, 24, 96
# With the steadied turn and its change, these reach as far as `CONTEXT`.
DILATIONS = (1, 1, 2, 3, 4)
DROPOUT = 0.1
# The least variance of a measured turn, in squared pixels.
SUREST_TURN = 0.3
# The variance that a turn gains from one step to the next.
DRIFT = 2.0
# Most turns are within this many pixels.
WIDEST_TURN = 8
# The steps whose turns are blended into one's own.
LAGS = range(-3, 4)


class Network(nn.Module):
    """The network that infers actions from the motion of a run of steps.

    It has a second set of outputs for mirrored pictures, so every example teaches twice, though
    nobody says which control mirrors which.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.trust = nn.Parameter(torch.zeros(1, 4))
        self.trust_place = nn.Parameter(torch.zeros(4, 1, 1, BLOCKS))
        self.block = nn.Linear(4 * PLANES, BLOCK_WIDTH, bias=False)
        self.place = nn.Parameter(0.2 * torch.randn(BLOCK_WIDTH, 1, BLOCKS))
        self.deeper = nn.Linear(BLOCK_WIDTH, REGION_WIDTH, bias=False)
        regions = torch.eye(REGIONS).view(ROWS // 2, COLUMNS // 2, REGIONS)
        regions = regions.repeat_interleave(2, 0).repeat_interleave(2, 1)
        self.regions = nn.Parameter(regions.reshape(BLOCKS, REGIONS) / 2)
        self.step = nn.Linear(REGION_WIDTH * REGIONS, STEP_WIDTH)
        self.whole = nn.Linear(24, STEP_WIDTH)
        self.around = nn.ModuleList(_Around(dilation) for dilation in DILATIONS)
        self.heads = nn.ModuleList(nn.Linear(STEP_WIDTH, 2 * channels) for _ in range(2))
        # What follows from the camera's turn alone, by least squares. The heads add the rest.
        self.by_turn = nn.Parameter(torch.zeros(2, channels), requires_grad=False)
        self.rest_share = nn.Parameter(torch.ones(channels), requires_grad=False)
        self.blend = _Blend()

    def forward(self, motion: Tensor, span: Tensor) -> Tensor:
        """Map motion `[steps, WIDTH]` to each channel's value and logit, `[steps, 2, channels]`."""
        by_turn, rest, logit = self.read_both(motion, span).unbind(1)
        return torch.stack([by_turn + self.rest_share * rest, logit], 1)

    def read_both(self, motion: Tensor, span: Tensor) -> Tensor:
        """Average `read` over the plain and the mirrored motion, as `[steps, 3, channels]`."""
        plain, mirrored = (self.read(motion[None], span[None], side)[0] for side in (False, True))
        return (plain + mirrored) / 2

    def read(self, motion: Tensor, span: Tensor, mirrored: bool) -> Tensor:
        """Map motion `[batch, steps, WIDTH]` to three outputs for each step and channel.

        `span` is each step's length in periods, and 0 where there is no step.

        The result is `[batch, steps, 3, channels]`. Two outputs add up to the value, in spreads a
        period: the part that follows from the camera's turn, and the rest. The third is the logit
        of a button being down, or of another value being right.
        """
        cells = motion[..., :CAMERA_START].reshape(*span.shape, *CELLS)
        moved, periods = motion[..., CAMERA_START:], span.clamp(min=0.5)[..., None]
        turn = steadied_turn(moved, span)
        camera = torch.cat([turn, moved[..., :4] / periods], 2)
        if mirrored:
            cells = cells.flip(3) * cells.new_tensor([-1, 1, 1, 1, 1, 1])
            camera = camera * camera.new_tensor([-1, 1, -1, 1, 1, -1])
        planes, shift = self._planes(cells, periods)
        regions = functional.dropout(self._summed(planes), DROPOUT, self.training)

        moves = torch.cat([shift, camera], 2)
        changes = 2 * (moves - moves.roll(1, 1))
        timing = [span[..., None].clamp(max=0.5), 2 * periods.log()]
        doubt, support = moved[..., 4:5] / 4 + 2, moved[..., 5:]
        whole = [moves[..., :4] / 8, _squashed(moves), _squashed(changes), *timing, doubt, support]
        hidden = self.step(regions) + self.whole(torch.cat(whole, 2))
        for layer in self.around:
            hidden = layer(hidden)
        rest, logit = self.heads[mirrored](hidden).reshape(*span.shape, 2, -1).unbind(2)
        return torch.stack([self.blend(moved, span, turn) @ self.by_turn, rest, logit], 2)

    def _planes(self, cells: Tensor, periods: Tensor) -> tuple[Tensor, Tensor]:
        """Turn the cells into input features of about unit size, and find the picture's shift.

        The features are `[PLANES, cells of a block, batch, steps, BLOCKS]`, so that a layer is one
        product of matrices. The shift is `[batch, steps, 2]`.
        """
        batch, steps = cells.shape[:2]
        cells = cells.reshape(batch * steps, ROWS, 2, COLUMNS, 2, -1).permute(5, 2, 4, 0, 1, 3)
        cells = cells.reshape(-1, 4, batch, steps, BLOCKS)
        flow, light = cells[:2] / periods, cells[5:]
        amounts = torch.cat([3 * cells[2:3], cells[3:]]) - 1.5

        # The camera's turn moves all cells alike, and hides the smaller parallax of a walk.
        trust = (self.trust @ amounts.reshape(4, -1)).reshape(4, batch, steps, BLOCKS)
        trust = torch.sigmoid(4 * (trust + self.trust_place)) / (1 + flow.abs().sum(0) / 16)
        shift = (flow * trust).sum((1, 4), keepdim=True) / (trust.sum((0, 3), keepdim=True) + 1e-3)
        parallax = flow - shift
        moves = torch.cat([flow, parallax, 2 * _change(flow), 2 * _change(parallax)])
        planes = torch.cat([_squashed(moves), amounts[:3], light / 2 - 2, 4 * _change(light)])
        return planes, shift[:, 0, :, :, 0].permute(1, 2, 0)

    def _summed(self, planes: Tensor) -> Tensor:
        """Run two layers on each block of cells, and sum the results over each region.

        The result is `[batch, steps, REGION_WIDTH * REGIONS]`.
        """
        batch, steps = planes.shape[2:4]
        blocks = self.block.weight @ planes.reshape(4 * PLANES, -1)
        blocks = (blocks.reshape(BLOCK_WIDTH, -1, BLOCKS) + self.place).relu()
        blocks = (self.deeper.weight @ blocks.flatten(1)).relu()
        sums = blocks.reshape(-1, BLOCKS) @ self.regions
        return sums.reshape(REGION_WIDTH, batch, steps, REGIONS).permute(1, 2, 0, 3).flatten(2)

    def hidden_matrices(self) -> list[Tensor]:
        """Return the weights of the hidden layers, which Muon trains."""
        layers = [self.block, self.deeper, self.step, *self.around.modules()]
        return [layer.weight for layer in layers if isinstance(layer, nn.Linear)]

    def keep_channels(self, kept: list[int]) -> None:
        """Remove the outputs of all channels but those with these indices."""
        self.by_turn = nn.Parameter(self.by_turn[:, kept], requires_grad=False)
        self.rest_share = nn.Parameter(self.rest_share[kept], requires_grad=False)
        for head in self.heads:
            assert isinstance(head, nn.Linear)
            rows = torch.arange(len(head.bias)).view(2, -1)[:, kept].flatten()
            head.weight, head.bias = nn.Parameter(head.weight[rows]), nn.Parameter(head.bias[rows])


class _Around(nn.Module):
    """A residual layer that mixes each step with the two that are `dilation` steps away."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation, self.norm = dilation, nn.LayerNorm(STEP_WIDTH)
        self.mix = nn.Linear(3 * STEP_WIDTH, STEP_WIDTH)
        self.out = nn.Linear(STEP_WIDTH, STEP_WIDTH)

    def forward(self, hidden: Tensor) -> Tensor:
        own = self.norm(hidden)
        three = torch.cat([own.roll(self.dilation, 1), own, own.roll(-self.dilation, 1)], 2)
        added: Tensor = self.out(self.mix(three).relu())
        return hidden + added


class _Blend(nn.Module):
    """A layer that smooths the camera's turn over neighbouring steps, with learned weights.

    It learns how far to believe each step's turn, and how much a hand's speed changes.

    It knows no place and no direction, so a few minutes of play are enough for it.
    """

    def __init__(self) -> None:
        super().__init__()
        self.signs = nn.Linear(6 * len(LAGS), 32)
        self.odds, self.gain = nn.Linear(32, len(LAGS) + 1), nn.Linear(32, 1)
        for layer in (self.odds, self.gain):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, moved: Tensor, span: Tensor, steadied: Tensor) -> Tensor:
        """Return the smoothed turn, `[batch, steps, 2]` in pixels a period."""
        turn = moved[..., :2] / span.clamp(min=0.5)[..., None]
        sizes = [one.abs().sum(2) for one in (turn, turn - steadied, moved[..., 2:4])]
        known = [moved[..., 4] / 4 + 2, moved[..., 5], span.clamp(max=2) - 1]
        signs = torch.stack([*((size + 0.5).log() for size in sizes), *known], 2)
        hidden = self.signs(torch.cat([signs.roll(lag, 1) for lag in LAGS], 2)).relu()
        variance = _variance(moved) + 1e6 * (span[..., None] == 0)
        doubts = [(variance + DRIFT * lag**2).roll(lag, 1) for lag in LAGS]
        odds = self.odds(hidden) - torch.cat([*doubts, torch.ones_like(variance)], 2).log()
        turns = torch.stack([*(turn.roll(lag, 1) for lag in LAGS), steadied], 2)
        gain = 1 + self.gain(hidden).tanh() / 2
        blended: Tensor = gain * (odds.softmax(2)[..., None] * turns).sum(2)
        return blended


def steadied_turn(moved: Tensor, span: Tensor) -> Tensor:
    """Smooth the camera's turn by a fixed rule, as `[batch, steps, 2]` in pixels a period.

    Doubtful and stray steps lean on their neighbours.
    """
    turn = moved[..., :2] / span.clamp(min=0.5)[..., None]
    variance = _variance(moved)
    first = _weighted_mean(turn, variance, span)
    return _weighted_mean(turn, variance * (1 + (turn - first) ** 2 / (variance + DRIFT) / 2), span)


def _variance(moved: Tensor) -> Tensor:
    """Return the variance of each step's measured turn, in squared pixels."""
    return moved[..., 4:5].exp() * (WORKING_SIZE.width / 2) ** 2 + SUREST_TURN


def _weighted_mean(turn: Tensor, variance: Tensor, span: Tensor) -> Tensor:
    """Average each step's turn with two steps on either side, weighted by inverse variance."""
    total, weights = torch.zeros_like(turn), torch.full_like(turn, 1 / WIDEST_TURN**2)
    for lag in range(-2, 3):
        weight = (span[..., None] > 0) / (variance + DRIFT * lag**2)
        total, weights = total + (weight * turn).roll(lag, 1), weights + weight.roll(lag, 1)
    return total / weights


def _change(planes: Tensor) -> Tensor:
    """Return each step's difference from the step before."""
    return planes - planes.roll(1, 3)


def _squashed(values: Tensor) -> Tensor:
    """Compress values like a signed square root, so that a tenth of a pixel counts beside ten."""
    return values * (values.abs() + 0.5).rsqrt()
