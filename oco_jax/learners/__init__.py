"""Online algorithms, one family per file."""

from oco_jax.learners.adaptive import AdaGrad, AdaGradNorm, AdaptiveOGD
from oco_jax.learners.bandit_gradient import BanditGradient
from oco_jax.learners.bandits import EXP3, EXP3IX, TsallisINF
from oco_jax.learners.betting import COCOB, CoinBetting
from oco_jax.learners.committee import Committee
from oco_jax.learners.constraints import PrimalDual
from oco_jax.learners.doubling import Doubling
from oco_jax.learners.ensemble import Ensemble
from oco_jax.learners.expert_reductions import BlumMansour, Sleeping
from oco_jax.learners.fixed import Fixed
from oco_jax.learners.frank_wolfe import FrankWolfe
from oco_jax.learners.gradient_descent import OGD, ProximalOGD
from oco_jax.learners.hedge import AdaHedge, FixedShare, Hedge
from oco_jax.learners.imperfect import Delayed, Noisy
from oco_jax.learners.kernels import KernelOGD
from oco_jax.learners.label_efficient import LabelEfficient
from oco_jax.learners.leaders import FTL, FTPL
from oco_jax.learners.metagrad import MetaGrad
from oco_jax.learners.newton import ONS, VAW
from oco_jax.learners.optimistic import Hint, LastGradient, OptimisticFTRL, OptimisticHedge, OptimisticMirrorDescent
from oco_jax.learners.optimizers import Optax
from oco_jax.learners.per_round import PerRound
from oco_jax.learners.portfolios import BuyAndHold, PortfolioONS, UniversalPortfolio
from oco_jax.learners.preconditioned import FTRLProximal, FullAdaGrad
from oco_jax.learners.reductions import Constrained
from oco_jax.learners.regret_matching import MLPoly, RegretMatching, RegretMatchingPlus, RegretWeights
from oco_jax.learners.regularized import FTRL, RDA, MirrorDescent
from oco_jax.learners.restarts import Restarted, StronglyAdaptive
from oco_jax.learners.reversion import OLMAR, PAMR, RMR, Anticor
from oco_jax.learners.second_order import BOA, AdaNormalHedge, Prod, Squint
from oco_jax.learners.self_play import SelfPlay
from oco_jax.learners.soft_bayes import SoftBayes
from oco_jax.learners.stochastic_bandits import UCB, Thompson
from oco_jax.learners.tracking import Ader, Sword, SwordPlusPlus
from oco_jax.learners.wrappers import PenaltyAsLoss, Rounded, Sampled

__all__ = [
    "BOA",
    "COCOB",
    "EXP3",
    "EXP3IX",
    "FTL",
    "FTPL",
    "FTRL",
    "OGD",
    "OLMAR",
    "ONS",
    "PAMR",
    "RDA",
    "RMR",
    "UCB",
    "VAW",
    "AdaGrad",
    "AdaGradNorm",
    "AdaHedge",
    "AdaNormalHedge",
    "AdaptiveOGD",
    "Ader",
    "Anticor",
    "BanditGradient",
    "BlumMansour",
    "BuyAndHold",
    "CoinBetting",
    "Committee",
    "Constrained",
    "Delayed",
    "Doubling",
    "Ensemble",
    "FTRLProximal",
    "Fixed",
    "FixedShare",
    "FrankWolfe",
    "FullAdaGrad",
    "Hedge",
    "Hint",
    "KernelOGD",
    "LabelEfficient",
    "LastGradient",
    "MLPoly",
    "MetaGrad",
    "MirrorDescent",
    "Noisy",
    "Optax",
    "OptimisticFTRL",
    "OptimisticHedge",
    "OptimisticMirrorDescent",
    "PenaltyAsLoss",
    "PerRound",
    "PortfolioONS",
    "PrimalDual",
    "Prod",
    "ProximalOGD",
    "RegretMatching",
    "RegretMatchingPlus",
    "RegretWeights",
    "Restarted",
    "Rounded",
    "Sampled",
    "SelfPlay",
    "Sleeping",
    "SoftBayes",
    "Squint",
    "StronglyAdaptive",
    "Sword",
    "SwordPlusPlus",
    "Thompson",
    "TsallisINF",
    "UniversalPortfolio",
]
