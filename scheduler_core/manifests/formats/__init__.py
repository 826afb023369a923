"""From a stream of bytes to pieces of JSON, in bounded memory.

    bytes -> archives -> text -> printouts -> json_parser or yaml_parser -> pieces

No error quotes the input, which may hold a Secret.
"""
