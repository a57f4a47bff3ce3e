import cv2
import numpy as np
import pytest
from label_files import CRACK, NAMES, TRUTH, mask_set, texture, write

from bridgeseg.datasets import ReadOptions, folds, read_dataset, with_splits
from bridgeseg.datasets.duplicates import families, fingerprint
from bridgeseg.datasets.groups import groups_of
from bridgeseg.errors import UsageError


def dataset_of(root, pictures, masks=None, **options):
    files = {f"images/{name}.jpg": picture for name, picture in pictures.items()}
    files |= {f"masks/{name}.png": (masks or {}).get(name, CRACK) for name in pictures}
    return read_dataset(write(root, files | {"classes.txt": NAMES}), ReadOptions(**options))


def splits_of(dataset):
    return {sample.name.removesuffix(".jpg"): sample.split for sample in dataset.samples}


def test_copies_are_found_however_they_were_altered_and_strangers_are_not(tmp_path):
    photo = texture(0, (384, 256))
    copies = [photo[:, ::-1], np.rot90(photo), photo[::-1, ::-1], photo // 2, photo[::3, ::3], photo[4:-6, 9:-4]]
    # The same crack across another surface is another photo.
    strangers = [cv2.line(texture(seed, (384, 256)), (0, 120), (384, 130), (20, 20, 20), 6) for seed in range(1, 9)]
    write(tmp_path, {f"{index:02}.jpg": each for index, each in enumerate([photo, *copies, *strangers])})

    assert families([fingerprint(path) for path in sorted(tmp_path.iterdir())]) == [0] * 7 + list(range(7, 15))


@pytest.mark.parametrize(
    ("form", "group"),
    [
        ("span {0}/IMG_{1}.jpg", "span 0/"),
        ("pier{0}_{1}.jpg", "pier0"),
        ("train/GAPS384_{0}_{1}_1.jpg", "GAPS384_0"),
        ("wall{0}_jpg.rf.ab{1}f.jpg", "wall0"),
        ("IMG_{0}{1}.jpg", "IMG_00"),
    ],
)
def test_groups_follow_folders_and_names(form, group):
    assert groups_of([form.format(source, part) for source in range(6) for part in range(3)])[0] == group


def test_a_pattern_names_the_groups():
    assert groups_of(["a-x.jpg", "b-x.jpg", "c.jpg"], r"-(\w)") == ["x", "x", "c.jpg"]
    with pytest.raises(UsageError):
        groups_of(["a.jpg"], "(")


def test_splits_and_folds_part_neither_groups_nor_copies(tmp_path):
    pictures = {f"pier{pier}_{tile}": texture(pier * 2 + tile) for pier in range(10) for tile in range(2)}
    dataset = dataset_of(tmp_path, pictures | {"pier9_1": texture(0)[::-1]})
    parts = [splits_of(with_splits(dataset, seed)) for seed in range(6)]
    tests = [splits_of(fold) for fold in folds(dataset, 3)]

    for splits in parts + tests:
        assert all(splits[f"pier{pier}_0"] == splits[f"pier{pier}_1"] for pier in range(10))
        assert splits["pier0_0"] == splits["pier9_1"]
    assert all(2 <= list(splits.values()).count("val") <= 4 for splits in parts)
    assert parts[0] == splits_of(with_splits(dataset, 0))
    assert any(splits != parts[0] for splits in parts)
    assert all([splits[name] for splits in tests].count("test") == 1 for name in pictures)
    with pytest.raises(UsageError, match="9 separate groups"):
        folds(dataset, 10)


def test_a_training_copy_of_a_test_photo_is_left_out(tmp_path):
    pictures = {f"train/{seed}": texture(seed) for seed in range(6)} | {"test/x": texture(3)[:, ::-1]}
    dataset = with_splits(dataset_of(tmp_path, pictures))

    assert sorted(splits_of(dataset).values()) == ["test"] + ["train"] * 4 + ["val"]
    assert "train/3.jpg" in dataset.warnings[0]
    assert "train/3" not in splits_of(dataset)


def test_a_validation_split_that_copies_training_is_replaced(tmp_path):
    pictures = {f"{split}/{seed}": texture(seed) for split in ("train", "val") for seed in range(6)}
    splits = splits_of(with_splits(dataset_of(tmp_path, pictures)))

    assert all(name.startswith("train/") for name in splits)
    assert sorted(splits.values()) == ["train"] * 5 + ["val"]


@pytest.mark.parametrize("seed", range(4))
def test_a_small_set_keeps_its_classes_in_training_and_validates_on_defects(tmp_path, seed):
    masks = {str(name): TRUTH * 0 for name in range(8)} | {"0": TRUTH, "1": CRACK}
    dataset = dataset_of(tmp_path / "eight", {name: texture(int(name)) for name in masks}, masks)

    assert [sample.name for sample in with_splits(dataset, seed).split("val")] == ["1.jpg"]
    assert splits_of(with_splits(read_dataset(mask_set(tmp_path / "two")), seed))["pier"] == "train"


def test_added_sound_photos_reach_a_given_validation_split(tmp_path):
    write(tmp_path, {f"clean/{seed}.jpg": texture(seed) for seed in range(10, 17)})
    dataset = dataset_of(tmp_path, {"train/a": texture(1), "val/b": texture(2)}, sound=("clean",))

    assert [sample.name.split("/")[0] for sample in with_splits(dataset).split("val")] == ["val", "clean"]
