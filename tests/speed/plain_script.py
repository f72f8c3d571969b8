"""What a user would write without lifelong: timm, a DataLoader with workers, and scikit-learn.

`python plain_script.py learn|evaluate|predict MODEL PATH`
"""

import os
import sys
from pathlib import Path

import joblib
import timm
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

if __name__ == "__main__":
    command, model, path = sys.argv[1:]
    net = timm.create_model("vit_tiny_patch16_224.augreg_in21k_ft_in1k", True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(net))
    if Path(path).is_file():
        batches = [(transform(Image.open(path).convert("RGB"))[None], torch.zeros(1))]
    else:
        batches = DataLoader(ImageFolder(path, transform), 32, num_workers=os.cpu_count())
    with torch.inference_mode():
        features, labels = map(torch.cat, zip(*((net(x), y) for x, y in batches), strict=True))
    if command == "learn":
        joblib.dump(LogisticRegression(max_iter=1000).fit(features, labels), model)
    elif command == "evaluate":
        print(joblib.load(model).score(features, labels))
    else:
        print(*joblib.load(model).predict(features), sep="\n")
