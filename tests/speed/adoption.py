"""A ResNet-18 fine-tuned on 30 CUB species is adopted, and learns 10 more, through the commands.

python tests/speed/adoption.py FOLDER WORK

FOLDER holds CUB's `train_cropped` and `test_cropped`. It writes metrics/adoption.json. The two
fine-tuned networks stay in WORK, and take a quarter of an hour on one core.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
from pathlib import Path

import timm
import torch
from PIL import Image
from torchvision import transforms

from lifelong.files import write_json

OLD, NEW, EPOCHS, BATCH = 30, 10, 12, 32
PREPARATION = "--architecture", "resnet18", "--resize", 256, "--interpolation", "bilinear"


def lifelong(*arguments):
    command = [sys.executable, "-m", "lifelong.cli", *map(str, arguments)]
    return subprocess.check_output(command, text=True)


def listing(path, folders, most=None):
    rows = [(file, own.name) for own in folders for file in sorted(own.glob("*.JPEG"))[:most]]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label"), *rows])
    return path


def fine_tune(folders, path):
    torch.manual_seed(0)
    net = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=len(folders))
    augment = transforms.Compose(
        [
            transforms.RandomResizedCrop(224, (0.5, 1)),
            transforms.RandomHorizontalFlip(),
            transforms.ToTensor(),
            transforms.Normalize(net.pretrained_cfg["mean"], net.pretrained_cfg["std"]),
        ]
    )
    files = [(file, n) for n, own in enumerate(folders) for file in sorted(own.glob("*.JPEG"))]
    images = [Image.open(file).convert("RGB") for file, _ in files]
    labels = torch.tensor([label for _, label in files])
    batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(files)).split(BATCH)]
    optimizer = torch.optim.AdamW(net.to(memory_format=torch.channels_last).parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-4, total_steps=len(batches))
    for rows in batches:
        inputs = torch.stack([augment(images[row]) for row in rows])
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            logits = net(inputs.contiguous(memory_format=torch.channels_last))
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits.float(), labels[rows]).backward()
        optimizer.step()
        schedule.step()
    torch.save(net.state_dict(), path)


def adopted(name, folders, work):
    if not (weights := work / f"{name}.pth").exists():
        fine_tune(folders, weights)
    (names := work / f"{name}.txt").write_text("\n".join(own.name for own in folders))
    model = work / f"{name}.safetensors"
    lifelong("adopt", weights, "--classes", names, *PREPARATION, "-o", model, "--force")
    return model


def main(cub, work):
    species = sorted(path for path in (cub / "train_cropped").iterdir() if path.is_dir())
    random.Random(1).shuffle(species)  # the gate's constants were chosen on the 101st to 190th
    old, new = species[:OLD], species[OLD : OLD + NEW]
    tests = {
        name: listing(work / f"test-{name}.csv", [cub / "test_cropped" / own.name for own in part])
        for name, part in (("old", old), ("new", new))
    }

    def scores(model):
        each = {name: lifelong("evaluate", model, test, "--json") for name, test in tests.items()}
        return {name: round(100 * json.loads(own)["accuracy"], 1) for name, own in each.items()}

    first, after = adopted("old", old, work), work / "after.safetensors"
    found = {"adopted": scores(first), "joint": scores(adopted("joint", old + new, work))}
    for count in (0, 1, 5):
        given = ["--old", listing(work / "old.csv", old, count)]
        # A check only measures; it changes nothing in the model's answers.
        given = given if count else ["--check", tests["old"], "--max-drop", 100]
        lifelong(
            "learn", listing(work / "new.csv", new), "--from", first, *given, "-o", after, "--force"
        )
        found[f"{count}_old_a_class"] = scores(after)
    write_json(Path("metrics/adoption.json"), found)
    print(found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    main(given.folder.resolve(), given.work)
