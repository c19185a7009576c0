"""Small pretrained models, run on the CPU in int8 by CTranslate2."""
