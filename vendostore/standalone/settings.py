"""Django settings of the ready-made server. Importing them starts nothing."""

from vendostore.standalone import environment

DEBUG = False
SECRET_KEY = environment.secret_key()
SECRET_KEY_FALLBACKS = environment.listed("SECRET_KEY_FALLBACKS")
ALLOWED_HOSTS = environment.listed("ALLOWED_HOSTS", "localhost,127.0.0.1,[::1]")
CSRF_TRUSTED_ORIGINS = environment.listed("CSRF_TRUSTED_ORIGINS")
CSRF_FAILURE_VIEW = "vendostore.standalone.stale_tabs.refused"
DATABASES = {"default": environment.database()}
CHANNEL_LAYERS = environment.channel_layers()
VENDOSTORE = {
    "USER_SUBJECTS": "vendostore.standalone.accounts.subjects_of",
    **environment.vendostore_settings(),
}

INSTALLED_APPS = [
    "vendostore.standalone.site.SiteConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "drf_spectacular_sidecar",
    "vendostore.standalone",
    "vendostore.core",
    "threads",
    "knowledge",
    "elicitation",
]

# Pages only: the API is served without middleware.
MIDDLEWARE = [
    "vendostore.standalone.cookies.secure_over_https",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "vendostore.standalone.stale_tabs.log_in_and_out",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "vendostore.standalone.logins.login_middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

AUTHENTICATION_BACKENDS = ["vendostore.standalone.logins.LimitedBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

LOGIN_URL = "login"
ROOT_URLCONF = "vendostore.standalone.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"

# Served straight from the installed packages, so there is nothing to collect.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "filters": {"without_data": {"()": "vendostore.standalone.logs.WithoutData"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["without_data"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "vendostore": {"level": "INFO"},
        # Through the root's handler, in place of its own.
        "uvicorn": {"level": "INFO", "handlers": [], "propagate": True},
        # Paths and queries hold users' ids and filters.
        "uvicorn.access": {"propagate": False},
        # A 4xx is the caller's news.
        "django.request": {"level": "ERROR"},
    },
}
