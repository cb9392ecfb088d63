# moto's server, without the work that it would repeat for every request.
import functools
import gc

# Nearly all that moto makes lives until its end.
gc.set_threshold(100_000)

from moto import backends, server
from moto.core import responses

modules = list(backends.list_of_moto_modules())
backends.list_of_moto_modules = lambda: modules
responses.method_names_from_class = functools.cache(responses.method_names_from_class)
server.main()
