"""What we know of the platform that the challenge runs on."""

PYTHON = (3, 10)
GLIBC = (2, 35)  # An estimate, as VERSIONS is. Its processor is x86-64.
TIME_LIMIT = 600  # Seconds for a whole run, pip included.
FINAL_PHOTOS, PHOTO_SIZE = 2350, (5184, 3456)
# Codabench's default image has Python 3.7, on which our programs do not start.
DOCKER_IMAGE = "ghcr.io/a3d3-institute/hdr-image:latest"
DECIMALS = 4  # Each score is rounded to this many.
# What requirements.txt may name, spelled as it must be.
WHITELIST = [
    "pytorch", "tensorflow", "numpy", "scikit-learn", "keras", "torch", "open-clip-torch",
    "torchvision", "transformers", "pandas", "Pillow", "scipy", "tqdm", "pyarrow", "duckdb",
    "matplotlib", "xgboost", "nflows", "lightgbm", "seaborn", "iminuit", "timm", "torchaudio",
    "catboost", "plotly", "opencv-python-headless", "albumentations",
]  # fmt: skip
# The modules that its image holds: its own packages, then those that they bring along.
PREINSTALLED = [
    "torch", "torchvision", "torchaudio", "transformers", "numpy", "scipy", "pandas", "sklearn",
    "matplotlib", "seaborn", "xgboost", "lightgbm", "pyarrow", "nflows", "iminuit", "keras",
    "tensorflow", "xarray", "netCDF4", "h5netcdf",
    "PIL", "safetensors", "huggingface_hub", "tokenizers", "tqdm", "yaml", "regex", "requests",
    "packaging", "joblib", "jinja2", "typing_extensions", "filelock", "fsspec", "sympy",
    "networkx", "dateutil", "mpl_toolkits", "h5py", "charset_normalizer", "urllib3", "pytz",
    "threadpoolctl", "tensorboard", "rich", "absl", "google", "six", "setuptools", "pkg_resources",
]  # fmt: skip
# The modules that a whitelisted package adds, where they are not just its name.
MODULES = {
    "open-clip-torch": ["open_clip", "timm", "ftfy"],
    "opencv-python-headless": ["cv2"],
    "albumentations": ["albumentations", "cv2", "pydantic"],
}
# The image is unpinned, so these are our best estimate of its versions.
VERSIONS = {
    "torch": "2.5.1", "torchvision": "0.20.1", "transformers": "4.46.3", "numpy": "1.26.4",
    "scipy": "1.14.1", "Pillow": "11.0.0", "pandas": "2.2.3", "scikit-learn": "1.5.2",
    "matplotlib": "3.9.2",
}  # fmt: skip
# These accept its torch. open-clip-torch 4 would replace it, and spend the time limit doing so.
TIMM, OPEN_CLIP = "timm==1.0.22", "open-clip-torch==3.2.0"
