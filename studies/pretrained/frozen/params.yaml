# The default learner on frozen backbones. Each image goes through a backbone once.
run:
  sets: [gtsrb, cub200, cifar100, pacs]
  compared_on: [gtsrb, cifar100, cub200]
  rivals: [vit_small_patch14_dinov2.lvd142m, resnet18.a1_in1k, mobilenetv3_large_100.ra_in1k]

# Paths start at studies/pretrained. A source of null is the folder of its name in `raw`.
raw: ../../data/raw
sources: {gtsrb: null, cub200: null, cifar100: null, pacs: null}

seed: 0
backbone: vit_tiny_patch16_224.augreg_in21k_ft_in1k
size: 224

# Training images of each class, and test images in all, drawn at random; null takes all.
limits:
  gtsrb: {per_class: 120, tests: null}
  cub200: {per_class: null, tests: null}
  cifar100: {per_class: 60, tests: null}
  pacs: {per_class: null, tests: null}
comparison: {per_class: 10, tests: 1000}  # of the backbones

dealing: {folders: 5, batches: 4, singles: 4}  # the last two make up the uneven dealing
scarcity: {per_class: [2, 5, 10], draws: 3, small: 3}  # small: the images of every other class
logistic: {c: [0.001, 0.01, 0.1, 1, 10, 100], folds: 3}
